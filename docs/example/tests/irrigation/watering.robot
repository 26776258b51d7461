*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Starts Closed
    Answer Should Be    tick    closed

Closes When The Time Is Up
    Send    water 2
    Answer Should Be    tick    open for 1 min
    Answer Should Be    tick    closed

Never Floods The Field
    Answer Should Be    water 999    open for 120 min
