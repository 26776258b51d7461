// Builds on one agent, and deals the test sets that are owed to two rigs.
@Library('testsieve') _

def commit
def plan

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('build') {
        stage('Build') {
            commit = checkout(scm).GIT_COMMIT
            testsieveBuild product: 'gateway', command: 'make PRODUCT=gateway', output: 'out/gateway/dep.xml'
            stash name: 'gateway', includes: 'out/gateway/fw.elf, out/gateway/dep.xml'
        }
        stage('Select') {
            plan = testsieveSelect(
                product: 'gateway',
                builds: ['out/gateway/dep.xml'],
                fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests'],
                rigs: 2,
                junit: true,
            )
        }
    }
    stage('Test') {
        testsieveStages(plan) { runTests ->
            retry(count: 2, conditions: [agent(), nonresumable()]) {
                node('rig') {
                    // The branch may have moved on since the image was built.
                    checkout scmGit(userRemoteConfigs: scm.userRemoteConfigs, extensions: scm.extensions, branches: [[name: commit]])
                    dir('out') { deleteDir() }
                    unstash 'gateway'
                    runTests()
                }
            }
        }
    }
}
