*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Follows The Curve
    Answer Should Be    kpa 400    0
    Answer Should Be    kpa 800    75
    Answer Should Be    kpa 3000    610
    Answer Should Be    kpa 3600    800

Notices A Broken Sensor
    Answer Should Be    kpa 399    error: sensor fault
    Answer Should Be    kpa 3601    error: sensor fault

Takes The Median
    Answer Should Be    median 9 -4 700 12 10    10
    Answer Should Be    median 8 2    5

Limits The Samples
    Answer Should Be    median 1 2 3 4 5 6 7    4
    Answer Should Be    median 1 2 3 4 5 6 7 8    error: too many samples
