*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Computes The Volume
    Answer Should Be    volume 500 1200    942 l
    Answer Should Be    volume 0 10    error: no such tank

Tells How Long It Lasts
    Answer Should Be    lasts 20 400    50 days

Asks For A Refill
    Answer Should Be    lasts 3 500    6 days, refill
    Answer Should Be    lasts 7 1000    7 days
