*** Settings ***
Documentation    For renode-test, which brings the keywords that are used here.


*** Keywords ***
Power On
    Reset Emulation
    Execute Command    mach create
    Execute Command    machine LoadPlatformDescription "${EXECDIR}/board/pump.repl"
    Execute Command    sysbus LoadELF "${EXECDIR}/${FIRMWARE}"
    Execute Command    macro reset "cpu VectorTableOffset 0"
    Create Terminal Tester    sysbus.uart
    Start Emulation
    Next Line Should End With    pump ready

Power Off
    Reset Emulation

Write Line
    [Arguments]    ${line}
    Write Line To Uart    ${line}    waitForEcho=false

Next Line Should End With
    [Arguments]    ${expected}
    ${answer} =    Wait For Next Line On Uart
    Should End With    ${answer.Line}    ${expected}
