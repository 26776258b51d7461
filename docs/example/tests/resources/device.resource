*** Settings ***
Library     ../libraries/Device.py


*** Keywords ***
Boot Device
    Power On    ${FIRMWARE}

Newest Event Should Be
    [Arguments]    ${event}
    Answer Should Be    event 0    ${event}
