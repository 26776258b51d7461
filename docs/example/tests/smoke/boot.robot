*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Shows The Banner
    ${banner} =    Send    banner
    Should Start With    ${banner}    Meadow

Knows Its Product
    Answer Should Be    product    ${PRODUCT}

Knows Its Power Supply
    Answer Should Be    supply    ${SUPPLY}

Knows When It Was Built
    ${stamp} =    Send    built
    Should Match Regexp    ${stamp}    ^[0-9]{8}T[0-9]{6}

Refuses An Unknown Command
    Error Should Be    dance    unknown command
