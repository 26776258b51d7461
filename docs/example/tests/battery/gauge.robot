*** Settings ***
Resource            ../resources/battery.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Starts Full
    Charge Should Be    100

Follows The Discharge Curve
    [Template]    Voltage Should Give Charge
    3250    5
    3600    25
    3900    75
    4080    90

Stays Within The Scale
    [Template]    Voltage Should Give Charge
    2500    0
    4500    100
