*** Settings ***
Resource    ../resources/device.resource


*** Test Cases ***
Accepts The Minimum
    Answer Should Be    set interval 10    10

Accepts The Maximum
    Answer Should Be    set interval 3600    3600

Refuses Too Little
    Error Should Be    set interval 9    out of range

Refuses Too Much
    Error Should Be    set address 255    out of range

Refuses Text
    Error Should Be    set retries many    bad number

Refuses An Unknown Setting
    Error Should Be    set colour 1    unknown setting
