*** Settings ***
Resource            ../resources/battery.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Is Quiet While Healthy
    Should Log Nothing    The Cell Is At ${HEALTHY_MV} mV
    The Battery Alarm Should Be Off

Warns Of A Weak Cell
    When The Cell Is At ${WEAK_MV} mV
    Then The Battery Alarm Should Be On

Keeps Warning After A Recovery
    Given The Cell Is At ${WEAK_MV} mV
    When The Cell Is At ${HEALTHY_MV} mV
    Then The Battery Alarm Should Be On
