*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Steers Towards The Flow
    Answer Should Be    steer 100 60    42%
    Answer Should Be    steer 100 80    31%

Stays Within The Duty Cycle
    Answer Should Be    steer 900 0    100%
    Answer Should Be    steer 0 900    0%

Takes New Gains
    Answer Should Be    gains 200 0    200 0
    Answer Should Be    steer 30 20    20%

Limits The Gains
    Answer Should Be    gains 5000 -3    1000 0
