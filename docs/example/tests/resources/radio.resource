*** Settings ***
Resource    device.resource


*** Variables ***
${HOME_CHANNEL}     3


*** Keywords ***
Join Network
    Send    join ${HOME_CHANNEL}
