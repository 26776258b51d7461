// Runs every test. A failure in one that selection would have skipped is listed as an escape.
@Library('testsieve') _

pipeline {
    agent { label 'rig' }
    triggers { cron('H 1 * * *') }
    environment {
        TESTSIEVE_TOKEN = credentials('testsieve-token')
    }
    stages {
        stage('Build') {
            steps {
                testsieveBuild product: 'gateway', command: 'make clean && make PRODUCT=gateway'
            }
        }
        stage('Test') {
            steps {
                testsieveRun(
                    product: 'gateway',
                    all: true,
                    fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests'],
                    junit: true,
                )
            }
        }
    }
    post {
        always {
            sh 'testsieve report || true'
        }
    }
}
