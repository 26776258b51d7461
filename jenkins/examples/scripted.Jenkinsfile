// Builds on one agent, and deals the test sets that are owed to two rigs.
@Library('testsieve') _

def plan

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('build') {
        stage('Build') {
            checkout scm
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
            node('rig') {
                checkout scm
                dir('out') { deleteDir() }
                unstash 'gateway'
                runTests()
            }
        }
    }
}
