*** Settings ***
Library             ../libraries/Radio.py
Resource            ../resources/radio.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Stays Silent Until Joined
    Error Should Be    send hello    not joined

Frames The Payload
    ${address} =    Provisioned Address    ${PRODUCT}
    Send    set address ${address}
    Join Network
    ${frame} =    Expected Frame    ${address}    123456789
    Answer Should Be    send 123456789    ${frame}

Limits The Power
    Answer Should Be    power 10    10 dBm
    Answer Should Be    power 99    ${MAX_DBM} dBm
