*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Covers The Range Of The Probe
    Answer Should Be    measure 0    -40 C
    Answer Should Be    measure 1023    85 C

Logs Frost
    Answer Should Be    measure 328    0 C
    Newest Event Should Be    frost

Notices A Broken Probe
    Error Should Be    measure 1024    probe fault
