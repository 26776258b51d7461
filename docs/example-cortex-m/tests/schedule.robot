*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Waits For The Next Slot
    Answer Should Be    at 18:30    1
    Answer Should Be    at 06:15    2
    Answer Should Be    next 06:00    15 min
    Answer Should Be    next 06:16    734 min

Waits Over Midnight
    Answer Should Be    next 12:00    error: nothing is planned
    Answer Should Be    at 00:10    1
    Answer Should Be    next 23:59    11 min

Has Four Slots
    Answer Should Be    at 01:00    1
    Answer Should Be    at 02:00    2
    Answer Should Be    at 03:00    3
    Answer Should Be    at 04:00    4
    Answer Should Be    at 05:00    error: no slot is free

Refuses A Wrong Time
    Answer Should Be    at 24:00    error: give a time as hh:mm
    Answer Should Be    at 12:60    error: give a time as hh:mm
    Answer Should Be    at 12.00    error: give a time as hh:mm
