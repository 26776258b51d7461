*** Settings ***
Resource         resources/pump.resource
Test Setup       Power On
Test Teardown    Power Off


*** Test Cases ***
Computes The Checksum
    Answer Should Be    crc 313233343536373839    4b37
    Answer Should Be    crc 3g    error: give bytes in hex

Reads A Request
    Answer Should Be    request 1103016b0003777b    read 3 from 363

Ignores Other Requests
    Answer Should Be    request 1203006b000376b4    error: for another device
    Answer Should Be    request 1106006b0003ba87    error: unknown function
    Answer Should Be    request 1103006b00030000    error: damaged frame

Stuffs Zeros
    Answer Should Be    stuff 11220033    031122023300
    Answer Should Be    stuff 00    010100
