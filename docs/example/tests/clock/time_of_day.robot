*** Settings ***
Resource            ../resources/clock.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Starts At Midnight
    The Clock Shows 00:00:00

Counts Minutes And Seconds
    Let Time Pass    754
    The Clock Shows 00:12:34

Wraps At Midnight
    Given 23 Hours Pass
    When 2 Hours Pass
    Then The Clock Shows 01:00:00

Never Runs Backwards
    Error Should Be    sleep -1    out of range
