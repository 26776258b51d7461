*** Settings ***
Library             ../libraries/Packer.py
Resource            ../resources/update.resource
Suite Setup         Build Packer    tools/pack.c
Suite Teardown      Remove Packer
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Switches To The Other Slot
    ${commands} =    Pack    meadow-2.0
    FOR    ${command}    IN    @{commands}
        Send    ${command}
    END
    Active Slot Should Be    B

Switches Back With The Next Update
    Repeat Keyword    2 times    Update Firmware
    Active Slot Should Be    A

Keeps The Settings
    Send    set address 42
    Update Firmware
    Setting Should Be    address    42

Refuses Half An Image
    Begin Download
    Error Should Be    install ${IMAGE_CRC}    incomplete

Refuses A Damaged Image
    Download Image
    Error Should Be    install 0000    bad checksum
    Active Slot Should Be    A
    The Update Alarm Should Be On
