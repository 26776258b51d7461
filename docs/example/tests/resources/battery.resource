*** Settings ***
Resource    device.resource


*** Variables ***
${HEALTHY_MV}       3800
${WEAK_MV}          3400


*** Keywords ***
The Cell Is At ${millivolts} mV
    Send    cell ${millivolts}

Charge Should Be
    [Arguments]    ${percent}
    Answer Should Be    charge    ${percent}%

Voltage Should Give Charge
    [Arguments]    ${millivolts}    ${percent}
    The Cell Is At ${millivolts} mV
    Charge Should Be    ${percent}
