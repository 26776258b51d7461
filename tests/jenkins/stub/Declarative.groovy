// The few directives that the examples use. Any other is an error.
class Declarative {
    Steps steps

    void run(Closure definition) {
        Map pipeline = sections(definition)
        assert ['agent', 'triggers', 'environment', 'stages', 'post'].containsAll(pipeline.keySet())
        Map variables = [:]
        pipeline.environment?.rehydrate(variables, pipeline.environment.owner, null)?.with {
            it.resolveStrategy = Closure.DELEGATE_FIRST
            it.call()
        }
        steps.node(sections(pipeline.agent).label) {
            steps.checkout(steps.scm())
            steps.withEnv(variables.collect { name, value -> "$name=$value" }) {
                try {
                    sections(pipeline.stages).each { name, stage -> steps.stage(name, sections(stage).steps) }
                } finally {
                    pipeline.post && sections(pipeline.post).always()
                }
            }
        }
    }

    static Map sections(Closure block) {
        def recorder = new Directives()
        def copy = block.rehydrate(recorder, block.owner, block.thisObject)
        copy.resolveStrategy = Closure.DELEGATE_ONLY
        copy()
        recorder.found
    }
}
