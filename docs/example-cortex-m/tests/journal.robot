*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Starts Empty
    Answer Should Be    journal    empty

Keeps Events In Order
    Answer Should Be    note start    1
    Answer Should Be    note dry    2
    Answer Should Be    journal    start,dry

Drops The Oldest
    Answer Should Be    note e1    1
    Answer Should Be    note e2    2
    Answer Should Be    note e3    3
    Answer Should Be    note e4    4
    Answer Should Be    note e5    5
    Answer Should Be    note e6    6
    Answer Should Be    journal    2 lost,e3,e4,e5,e6

Refuses A Long Word
    Answer Should Be    note overheat    error: give one short word
