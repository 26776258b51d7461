// Builds on Windows and tests on a Linux rig. Each step works on either kind of agent.
@Library('testsieve') _

def commit

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('windows') {
        stage('Build') {
            commit = checkout(scm).GIT_COMMIT
            // On Windows, the command is one line for cmd.
            testsieveBuild product: 'gateway', command: 'make PRODUCT=gateway', output: 'out/gateway/dep.xml'
            stash name: 'gateway', includes: 'out/gateway/fw.elf, out/gateway/dep.xml'
        }
    }
    node('rig') {
        stage('Test') {
            checkout scmGit(userRemoteConfigs: scm.userRemoteConfigs, extensions: scm.extensions, branches: [[name: commit]])
            dir('out') { deleteDir() }
            unstash 'gateway'
            testsieveRun(
                product: 'gateway',
                builds: ['out/gateway/dep.xml'],
                fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests'],
                junit: true,
            )
        }
    }
}
