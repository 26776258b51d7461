*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Starts Without Routes
    Error Should Be    route 7    no route

Uses The Latest Route
    Send    learn 7 2
    Send    learn 7 3
    Answer Should Be    route 7    via 3

Refuses The Broadcast Address
    Error Should Be    learn 255 2    bad address
