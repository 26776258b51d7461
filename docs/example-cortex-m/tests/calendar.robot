*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Knows The Weekday
    Answer Should Be    weekday 2000 1 1    Sat
    Answer Should Be    weekday 2027 1 3    Sun
    Answer Should Be    weekday 2028 12 31    Sun

Knows Leap Years
    Answer Should Be    weekday 2028 2 29    Tue
    Answer Should Be    weekday 2100 2 29    error: no such day

Counts Down To The Service
    Answer Should Be    service 2027 1 1 2027 3 1    due in 121

Reports A Late Service
    Answer Should Be    service 2026 1 1 2027 1 1    overdue by 185
