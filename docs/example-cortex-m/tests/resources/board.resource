*** Settings ***
Documentation    For a board that stays on, with its UART on a TCP port.
Library          ../libraries/Serial.py


*** Keywords ***
Power On
    Open Port    ${UART_PORT}
    Reboot
    Write Line    cause
    Read Line

Power Off
    Close Port

Next Line Should End With
    [Arguments]    ${expected}
    ${line} =    Read Line
    Should End With    ${line}    ${expected}
