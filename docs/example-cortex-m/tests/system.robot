*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Tells Its Serial Number
    Answer Should Be    serial    50554d50

Unlocks With The Code
    Answer Should Be    unlock 2467    error: wrong code
    Answer Should Be    unlock 2468    open

Knows Why It Started
    Answer Should Be    cause    power
    Reboot
    Answer Should Be    cause    command
