*** Settings ***
Resource    ../resources/device.resource


*** Test Cases ***
Has The First Address
    Answer Should Be    get address    1

Reports Every Minute
    Answer Should Be    get interval    60

Keeps A New Value
    Send    set retries 5
    Answer Should Be    get retries    5

Reset Restores The Default
    Send    set interval 600
    Send    reset
    Answer Should Be    get interval    60
