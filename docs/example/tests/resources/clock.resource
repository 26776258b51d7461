*** Settings ***
Resource    device.resource


*** Variables ***
${HOUR}     3600
${DAY}      86400


*** Keywords ***
${count} Hours Pass
    Let Time Pass    ${count}    ${HOUR}

Let Time Pass
    [Arguments]    ${count}    ${unit}=1
    ${seconds} =    Evaluate    ${count} * ${unit}
    Send    sleep ${seconds}

The Clock Shows ${time}
    Answer Should Be    time    ${time}

Date After Days Should Be
    [Arguments]    ${days}    ${date}
    Boot Device
    Let Time Pass    ${days}    ${DAY}
    Answer Should Be    date    ${date}
