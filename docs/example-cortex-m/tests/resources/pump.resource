*** Settings ***
Documentation    What the suites use. The resource of each target provides the keywords that these build on.
Resource         ${TARGET}.resource


*** Variables ***
${TARGET}    qemu


*** Keywords ***
Answer Should Be
    [Arguments]    ${command}    ${expected}
    Write Line    ${command}
    Next Line Should End With    \= ${expected};

Reboot
    Write Line    reboot
    Next Line Should End With    pump ready
