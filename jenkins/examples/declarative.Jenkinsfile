// One agent, with a parallel stage for each test set. For targets that can run side by side.
@Library('testsieve') _

pipeline {
    agent { label 'build' }
    environment {
        TESTSIEVE_TOKEN = credentials('testsieve-token')
    }
    stages {
        stage('Build') {
            steps {
                testsieveBuild product: 'gateway', command: 'make PRODUCT=gateway'
            }
        }
        stage('Test') {
            steps {
                script {
                    def plan = testsieveSelect(
                        product: 'gateway',
                        fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests'],
                        junit: true,
                    )
                    testsieveStages(plan)
                }
            }
        }
    }
}
