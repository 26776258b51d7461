*** Settings ***
Resource    ../resources/device.resource


*** Test Cases ***
Has The First Address
    Setting Should Be    address    1

Reports Every Minute
    Setting Should Be    interval    60

Keeps A New Value
    Send    set retries 5
    Setting Should Be    retries    5

Reset Restores The Default
    Send    set interval 600
    Send    reset
    Setting Should Be    interval    60
