// For the Gerrit Trigger plugin, which votes with the build's result.
@Library('testsieve') _

// A patch set and a ref update name their commit in different variables.
def refspec = env.GERRIT_REFSPEC ?: env.GERRIT_REFNAME
def revision = env.GERRIT_PATCHSET_REVISION ?: env.GERRIT_NEWREV

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('rig') {
        stage('Build') {
            checkout scmGit(
                userRemoteConfigs: [[url: env.FIRMWARE_REPOSITORY, refspec: refspec]],
                branches: [[name: revision]],
            )
            testsieveBuild product: 'gateway', command: 'make PRODUCT=gateway'
        }
        stage('Test') {
            def plan = testsieveSelect(
                product: 'gateway',
                fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests'],
                rigs: 1,
                junit: true,
            )
            testsieveStages(plan)
        }
    }
}
