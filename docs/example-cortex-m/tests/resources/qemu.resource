*** Settings ***
Library    ../libraries/Qemu.py


*** Keywords ***
Power On
    Start Emulator    ${FIRMWARE}
    Next Line Should End With    pump ready

Power Off
    Stop Emulator

Next Line Should End With
    [Arguments]    ${expected}
    ${line} =    Read Line
    Should End With    ${line}    ${expected}
