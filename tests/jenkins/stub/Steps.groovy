import java.nio.file.Files
import java.nio.file.StandardCopyOption

// Pipeline steps for one build, over real folders and a real shell. Parallel branches take turns.
class Steps {
    Controller controller
    Map job
    int number

    String result = 'SUCCESS'
    StringBuilder log = new StringBuilder()
    Map<String, String> stages = [:]
    List<String> branches = []
    List<String> scripts = []
    List<String> reports = []

    private File folder
    private Map<String, String> variables = [:]
    private String currentStage

    void fail(String message) {
        result = 'FAILURE'
        echo "ERROR: $message"
    }

    void markSkipped(String name) {
        assert name == currentStage
        stages[name] = 'skipped'
    }

    File archiveOf(String name) { new File(controller.home, "archives/$name") }

    void echo(message) { log << message << '\n' }

    void error(message) { throw new Failure(message.toString()) }

    void catchError(Map options, Closure body) {
        try {
            body()
        } catch (InterruptedException abort) {
            if (options.catchInterruptions == false) throw abort
            fail('interrupted')
        } catch (Failure failure) {
            fail(failure.message)
            stages[currentStage] = 'failed'
        }
    }

    void stage(name, Closure body) {
        assert !stages.containsKey(name.toString()) : "two stages are named $name"
        String outer = currentStage
        stages[currentStage = name.toString()] = 'passed'
        try {
            body()
        } catch (Failure failure) {
            stages[currentStage] = 'failed'
            throw failure
        } finally {
            currentStage = outer
        }
    }

    void parallel(Map bodies) {
        assert bodies && !bodies.containsKey('failFast')
        List<Failure> failures = []
        bodies.each { String name, Closure body ->
            branches << name
            try { body() } catch (Failure failure) { failures << failure }
        }
        if (failures) throw failures[0]
    }

    // Each job has its own workspace on each agent, and finds it as it left it.
    void node(label, Closure body) {
        def workspace = new File(controller.home, "agents/$label/work space/$job.name")
        workspace.mkdirs()
        def own = [NODE_NAME: label, BUILD_URL: "https://jenkins.invalid/job/$job.name/$number/"] + (job.agents[label.toString()] ?: [:])
        within(workspace) { withEnv(own.collect { name, value -> "$name=$value" }, body) }
    }

    void dir(path, Closure body) { within(file(path), body) }

    void withEnv(List assignments, Closure body) {
        def outer = variables
        variables = outer + assignments.collectEntries { it.toString().split('=', 2) as List }
        try { body() } finally { variables = outer }
    }

    String credentials(String id) { job.credentials[id] ?: error("no credentials $id") }

    String string(Map binding) { "$binding.variable=${credentials(binding.credentialsId)}" }

    void withCredentials(List bindings, Closure body) { withEnv(bindings, body) }

    void script(Closure body) { body() }

    void build(Map options) { echo "Scheduling $options.job" }

    String libraryResource(String path) { new File(controller.library, "resources/$path").getText('UTF-8') }

    def sh(String script) { sh(script: script) }

    def sh(Map options) {
        assert folder : 'sh needs a node'
        assert !(options.returnStdout && options.returnStatus)
        String text = options.script
        scripts << text
        def (script, out, err) = ['script.sh', 'out', 'err'].collect { new File(controller.home, it) }
        script.setText(text, 'UTF-8')
        def interpreter = text.startsWith('#!') ? [text.readLines()[0].drop(2)] : ['sh', '-xe']
        folder.mkdirs()
        def builder = new ProcessBuilder(interpreter + script.path).directory(folder)
        builder.environment().clear()
        builder.environment().putAll((job.env + variables).findAll { it.value })
        def process = builder.redirectOutput(out).redirectError(err).start()
        process.outputStream.close()
        int status = process.waitFor()
        log << (options.returnStdout ? '' : out.getText('UTF-8')) << err.getText('UTF-8')
        // Lets a test press the abort button.
        if (options.label && options.label == job.env.ABORT_AFTER) throw new InterruptedException()
        if (options.returnStatus) return status
        if (status != 0) error "script returned exit code $status"
        options.returnStdout ? out.getText('UTF-8') : null
    }

    Map scmGit(Map options) {
        [url: options.userRemoteConfigs[0].url, refspec: options.userRemoteConfigs[0].refspec, revision: options.branches[0].name]
    }

    // Shallow and detached, and untracked files stay.
    void checkout(Map scm) {
        withEnv(["URL=$scm.url", "REF=${scm.refspec ?: 'HEAD'}", "REVISION=${scm.refspec ? scm.revision : 'FETCH_HEAD'}"]) {
            sh '#!/bin/sh\ngit init -q -b main && git fetch -q --depth 1 "file://$URL" "$REF" && git checkout -qf --detach "$REVISION"'
        }
    }

    void deleteDir() { folder.deleteDir() }

    boolean fileExists(path) { file(path).exists() }

    void writeFile(Map options) {
        file(options.file).parentFile.mkdirs()
        file(options.file).setText(options.text, 'UTF-8')
    }

    void stash(Map options) { copy(folder, options.includes, stashOf(options.name), false) }

    void unstash(name) { copy(stashOf(name), '**', folder, false) }

    void archiveArtifacts(Map options) {
        def stamp = new File(archiveOf(job.name), ".build-$number")
        if (!stamp.exists()) {
            stamp.parentFile.deleteDir()
            stamp.mkdirs()
        }
        copy(folder, options.artifacts, archiveOf(job.name), options.allowEmptyArchive)
    }

    void copyArtifacts(Map options) {
        copy(archiveOf(options.projectName), options.filter, file(options.target ?: '.'), options.optional)
    }

    void junit(Map options) {
        def found = matching(folder, options.testResults)
        if (!found && !options.allowEmptyResults) error 'No test report files were found'
        reports.addAll(found.collect { file(it).getText('UTF-8') })
    }

    private File file(path) {
        assert folder : 'this step needs a node'
        new File(folder, path.toString())
    }

    private File stashOf(name) { new File(controller.home, "stashes/$number/$name") }

    private void within(File inner, Closure body) {
        def outer = folder
        folder = inner
        try { body() } finally { folder = outer }
    }

    private static List<String> matching(File root, patterns) {
        def globs = patterns.toString().split(',').collect { root.toPath().fileSystem.getPathMatcher("glob:${it.trim()}") }
        List paths = []
        if (root.exists()) root.eachFileRecurse { if (it.file) paths << root.toPath().relativize(it.toPath()) }
        paths.findAll { path -> globs.any { it.matches(path) } }*.toString()
    }

    private void copy(File from, patterns, File to, mayBeEmpty) {
        def paths = matching(from, patterns)
        if (!paths && !mayBeEmpty) error "No files match $patterns"
        paths.each { path ->
            new File(to, path).parentFile.mkdirs()
            Files.copy(new File(from, path).toPath(), new File(to, path).toPath(),
                StandardCopyOption.REPLACE_EXISTING, StandardCopyOption.COPY_ATTRIBUTES)
        }
    }
}
