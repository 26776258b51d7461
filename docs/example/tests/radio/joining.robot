*** Settings ***
Library             ../libraries/Radio.py
Resource            ../resources/radio.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Tunes To The Channel
    FOR    ${channel}    IN    0    7
        ${frequency} =    Channel Frequency    ${channel}
        Answer Should Be    join ${channel}    ${frequency}
    END

Refuses A Channel Outside The Band
    Error Should Be    join 8    no such channel

Logs The Join
    Join Network
    Newest Event Should Be    joined
