//! `import` as a function, for the calls that the compiler could not follow. It reaches only the
//! modules that the program also imports by a literal.

use catnipc_abi::ids::ModuleId;
use catnipc_abi::import::{BINDINGS_KEYWORD, RESULT_MEMBER, Scope, Spec, external_name, selections};
use catnipc_runtime::core::program::program;
use catnipc_runtime::protocol::builtin::parameters::{Passing, Reader};
use catnipc_runtime::protocol::{attribute, module};
use catnipc_runtime::types::namespace::{Kind, Namespace};
use catnipc_runtime::{
    Args, Error, FromValue, Name, Object, OrNone, Place, Rest, Result, TextBuf, Trace, Value, serialize_fields,
};

/// The `import` of one module.
#[derive(Trace)]
pub(super) struct Importer {
    #[trace(skip)]
    pub module: ModuleId,
}

impl Importer {
    fn import(&self, args: Args) -> Result<Value> {
        let mut reader = Reader::new("import", args);
        let spec: &str = reader.take("spec", Passing::Either)?;
        let Rest(names) = reader.take("names", Passing::Position)?;
        let wild = reader.take::<Option<bool>>("wild", Passing::Keyword)?.unwrap_or(false);
        let OrNone(protocol) = reader.take("protocol", Passing::Keyword)?;
        let can_bind = reader.take::<Option<&Value>>(BINDINGS_KEYWORD, Passing::Keyword)?.is_some();
        reader.finish(&["spec", "wild", "protocol", BINDINGS_KEYWORD])?;

        let place = Place { function: "import", parameter: "names" };
        let names = names.iter().map(|name| <&str>::from_value(name, place)).collect::<Result<Vec<_>>>()?;
        let selected = selections(&names, wild)?;
        let namespace = self.load(Spec::parse(spec)?, Scope::parse(protocol)?)?;
        let exports = if wild { attribute::names(&namespace) } else { Vec::new() };
        // A name with a surrogate is no identifier, so no code could use it.
        let exports = exports.iter().filter_map(|name| name.to_str().ok());
        let public = exports.filter(|name| !name.starts_with('_')).map(|name| (name, name));
        let member = |(name, alias)| Ok((alias, module::import_name(Name::of(name), &namespace)?));
        let mut bindings = selected.iter().copied().chain(public).map(member).collect::<Result<Vec<_>>>()?;
        let binds = wild || !selected.is_empty();
        if can_bind {
            bindings.push((RESULT_MEMBER, if binds { Value::NONE } else { namespace }));
            Ok(Namespace::value(Kind::Module, spec, bindings))
        } else if binds {
            Err(Error::import(format!(
                "only a direct call of `import` can bind names; \
                 write `m = import(\"{spec}\")` and use the attributes of `m`"
            )))
        } else {
            Ok(namespace)
        }
    }

    fn load(&self, spec: Spec, scope: Scope) -> Result<Value> {
        let is_rust = || (program().library.module)(spec.name).is_some_and(|module| module.is_rust);
        let is_from_python = || program().metadata.python_imports.iter().any(|each| each == spec.text);
        let is_reachable = || !spec.is_relative() || is_from_python();
        match self.find_file(spec).filter(|_| scope.admits_files) {
            Some(file) => module::import_file(file),
            None if spec.external(scope, is_from_python)?.admits(is_rust()) && is_reachable() => {
                module::import_library(Name::of(&external_name(spec.text, self.module)))
            }
            None => Err(module::not_found(spec.name)),
        }
    }

    /// What the spec led to in this module, or else, if it is absolute, in any other.
    fn find_file(&self, spec: Spec) -> Option<ModuleId> {
        let modules = &program().metadata.modules;
        let others = modules.iter().filter(|_| !spec.is_relative());
        let mut imports = [&modules[self.module]].into_iter().chain(others).flat_map(|module| &module.imports);
        imports.find(|(text, _)| text == spec.text).map(|&(_, file)| file)
    }
}

impl Object for Importer {
    fn type_name(&self) -> &str {
        "builtin_function_or_method"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str("<built-in function import>");
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.import(args))
    }

    serialize_fields!(module);
}
