*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
The Middle Is Inside
    Answer Should Be    position 0 0    inside

The Fence Is Inside
    Answer Should Be    position 500 -500    inside

Logs A Stray Animal
    Answer Should Be    position 0 501    outside
    Newest Event Should Be    strayed
