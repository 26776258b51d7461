*** Settings ***
Resource            ../resources/radio.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Tunes To The Channel
    Answer Should Be    join 0    867100 kHz
    Answer Should Be    join 7    868500 kHz

Refuses A Channel Outside The Band
    Error Should Be    join 8    no such channel

Logs The Join
    Join Network
    Newest Event Should Be    joined
