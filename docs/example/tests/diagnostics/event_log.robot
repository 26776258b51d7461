*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Logs The Boot
    Newest Event Should Be    boot

Lists The Newest First
    Send    note door open
    Newest Event Should Be    door open
    Answer Should Be    event 1    boot

Shortens A Long Event
    Send    note abcdefghijklmnopqrstuvwxyz
    Newest Event Should Be    abcdefghijklmno

Forgets The Oldest When Full
    FOR    ${number}    IN RANGE    40
        Send    note number ${number}
    END
    Answer Should Be    event 7    number 32
    Error Should Be    event 39    no such event
