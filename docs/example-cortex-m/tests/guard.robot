*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Notices Dry Running
    Answer Should Be    guard 20    normal
    Answer Should Be    guard 19    dry
    Answer Should Be    guard 34    dry
    Answer Should Be    guard 35    normal

Notices A Blocked Pipe
    Answer Should Be    guard 600    normal
    Answer Should Be    guard 601    blocked
    Answer Should Be    guard 586    blocked
    Answer Should Be    guard 585    normal

Locks Out After Three Trips
    Answer Should Be    guard 0 100 700 100    normal
    Answer Should Be    guard 0    error: locked out
