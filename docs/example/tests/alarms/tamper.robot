*** Settings ***
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Starts Quiet
    The Tamper Alarm Should Be Off

Notices An Open Lid
    Send    lid
    The Tamper Alarm Should Be On
    Newest Event Should Be    tamper

Logs An Alarm Once
    Send    lid
    Should Log Nothing    Send    lid

Can Be Acknowledged
    Send    lid
    Answer Should Be    ack tamper    off

Refuses An Unknown Alarm
    Error Should Be    ack fire    unknown alarm
