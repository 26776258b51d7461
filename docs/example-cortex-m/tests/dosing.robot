*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Doses An Amount
    Answer Should Be    dose 12    12 ml

Adds Up The Doses
    Answer Should Be    dose 12    12 ml
    Answer Should Be    dose 30    30 ml
    Answer Should Be    total    42

Clears The Total
    Answer Should Be    dose 7    7 ml
    Answer Should Be    total clear    7
    Answer Should Be    total    0

Keeps To The Limits
    Answer Should Be    dose 0    error: out of range
    Answer Should Be    dose 501    error: out of range
    Answer Should Be    dose much    error: give one amount
