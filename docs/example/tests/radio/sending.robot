*** Settings ***
Resource            ../resources/radio.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Stays Silent Until Joined
    Error Should Be    send hello    not joined

Frames The Payload
    Send    set address 42
    Join Network
    Answer Should Be    send 123456789    2A:123456789:29B1

Limits The Power
    Answer Should Be    power 10    10 dBm
    Answer Should Be    power 99    ${MAX_DBM} dBm
