*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Refuses An Unknown Command
    Answer Should Be    fly    error: unknown command

Counts The Words
    Answer Should Be    dose    error: too few words
