// Branches and pull requests share their passes, because selection compares content. It needs no
// merge base, so shallow clones and merges made in the workspace do no harm.
@Library('testsieve') _

boolean isRelease = env.BRANCH_NAME.startsWith('release/')

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('rig') {
        stage('Build') {
            checkout scm
            testsieveBuild product: 'gateway', command: 'make PRODUCT=gateway'
        }
        stage('Test') {
            testsieveRun(
                product: 'gateway',
                all: isRelease,
                fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests'],
                junit: true,
            )
        }
        if (isRelease) {
            // Unlike the steps, the audit fails when testsieve or its sidecar is unavailable.
            stage('Audit') {
                sh 'testsieve verify --product gateway'
            }
        }
    }
}
