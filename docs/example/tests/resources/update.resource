*** Settings ***
Resource    device.resource


*** Variables ***
@{CHUNKS}           1234    56789
${IMAGE_BYTES}      9
${IMAGE_CRC}        29B1
${SLOT_BYTES}       64


*** Keywords ***
Begin Download
    Send    begin ${IMAGE_BYTES}

Download Image
    Begin Download
    FOR    ${chunk}    IN    @{CHUNKS}
        Send    chunk ${chunk}
    END

Update Firmware
    Download Image
    Answer Should Be    install ${IMAGE_CRC}    installed

Active Slot Should Be
    [Arguments]    ${slot}
    Answer Should Be    slot    ${slot}
