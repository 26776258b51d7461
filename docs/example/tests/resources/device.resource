*** Settings ***
Library     ../libraries/Device.py


*** Keywords ***
Boot Device
    Power On    ${FIRMWARE}

Newest Event Should Be
    [Arguments]    ${event}
    Answer Should Be    event 0    ${event}

Setting Should Be
    [Arguments]    ${name}    ${value}
    Answer Should Be    get ${name}    ${value}

The ${name} Alarm Should Be ${state}
    Answer Should Be    alarm ${name.lower()}    ${state.lower()}

Should Log Nothing
    [Documentation]    Runs a keyword, which must leave the event log as it is.
    [Arguments]    ${keyword}    @{arguments}
    Send    note marker
    Run Keyword    ${keyword}    @{arguments}
    Newest Event Should Be    marker
