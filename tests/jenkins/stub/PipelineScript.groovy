// As in Jenkins, an unknown method is a library step or else a Pipeline step.
abstract class PipelineScript extends Script {
    Steps steps

    def methodMissing(String name, arguments) {
        if (name == 'pipeline') {
            return new Declarative(steps: steps).run(arguments[0])
        }
        // Jenkins saves the program at each step, so what a step is given must be plain data.
        arguments.each { requirePlain(it) }
        def result = binding.hasVariable(name) ? binding.getVariable(name).invokeMethod('call', arguments) :
            steps.invokeMethod(name, arguments)
        if (binding.hasVariable(name)) {
            requirePlain(result)
        }
        result
    }

    static void requirePlain(value) {
        if (value instanceof Map) {
            assert value instanceof Serializable : "${value.getClass()} cannot be saved"
            value.values().each { requirePlain(it) }
        } else if (value instanceof Collection) {
            assert value instanceof Serializable : "${value.getClass()} cannot be saved"
            value.each { requirePlain(it) }
        } else {
            assert value == null || value instanceof Serializable : "${value.getClass()} cannot be saved"
        }
    }
}
