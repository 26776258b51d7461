import org.codehaus.groovy.control.CompilerConfiguration

// Loads the library and Jenkinsfiles, and keeps what outlives a build.
class Controller {
    File library
    File home
    int builds = 0
    GroovyClassLoader loader
    // By job, the jobs that may copy its artifacts.
    Map<String, List<String>> copiers = [:]

    Map run(Map job) {
        if (!loader) {
            loader = new GroovyClassLoader(getClass().classLoader, new CompilerConfiguration(
                scriptBaseClass: PipelineScript.name, sourceEncoding: 'UTF-8'))
            loader.parseClass('@interface NonCPS {}')
            loader.parseClass('@interface Library { String value() }')
            loader.parseClass('''package org.jenkinsci.plugins.pipeline.modeldefinition
                class Utils {
                    static Closure mark
                    static void markStageSkippedForConditional(String stage) { mark(stage) }
                }''')
        }
        def steps = new Steps(controller: this, job: job, number: ++builds)
        loader.loadClass('org.jenkinsci.plugins.pipeline.modeldefinition.Utils').mark = steps.&markSkipped
        def binding = new Binding(scm: steps.scm(), env: new Environment(steps), currentBuild: steps.currentBuild)
        def load = { Class script -> script.newInstance(binding: binding, steps: steps) }
        try {
            new File(library, 'vars').eachFile { file ->
                binding.setVariable(file.name - '.groovy', load(loader.parseClass(file)))
            }
            load(loader.parseClass(job.jenkinsfile as String, "Jenkinsfile${builds}.groovy")).run()
        } catch (Failure | AgentOffline failure) {
            steps.fail(failure.message)
        } catch (Interruption ignored) {
            steps.worsen('ABORTED')
        } catch (Throwable mistake) {
            steps.result = 'BROKEN'
            steps.log << "$mistake\n${mistake.stackTrace.findAll { it.fileName?.endsWith('.groovy') }.join('\n')}"
        }
        [result: steps.result, log: steps.log.toString(), stages: steps.stages, branches: steps.branches,
         scripts: steps.scripts, locks: steps.locks, reports: steps.reports, archive: steps.archiveOf(job.name).path,
         description: steps.currentBuild.description ?: '']
    }
}
