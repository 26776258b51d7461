*** Settings ***
Library             OperatingSystem
Resource            ../resources/device.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Matches The Reference Vectors
    ${vectors} =    Get File    ${CURDIR}/crc_vectors.csv
    FOR    ${vector}    IN    @{vectors.splitlines()}
        ${text}    ${checksum} =    Evaluate    $vector.split(",")
        Answer Should Be    crc ${text}    ${checksum}
    END

Starts From All Ones
    Answer Should Be    crc    FFFF

Notices Swapped Bytes
    ${straight} =    Send    crc ab
    ${swapped} =    Send    crc ba
    Should Not Be Equal    ${straight}    ${swapped}
