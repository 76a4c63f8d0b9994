//! `#[derive(Trace)]`. The trait, its rules and its examples are in `catnipc_runtime::Trace`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Result, parse_macro_input, parse_quote};

/// Traces each field once. `#[trace(skip)]` leaves out a field, or every field if it is written on the type.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let skips_all = is_skipped(&input.attrs)?;
    let mut arms = Vec::new();
    match &input.data {
        Data::Struct(data) => arms.push(match_arm(quote!(Self), &data.fields, skips_all)?),
        Data::Enum(data) => {
            for variant in &data.variants {
                let name = &variant.ident;
                arms.push(match_arm(quote!(Self::#name), &variant.fields, skips_all || is_skipped(&variant.attrs)?)?);
            }
        }
        Data::Union(_) => return Err(Error::new(input.ident.span(), "a union cannot be traced")),
    }
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::catnipc_runtime::Trace));
    }
    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    // A type owns its fields, and each is traced once by its own implementation, so this one keeps the contract.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::catnipc_runtime::Trace for #name #type_generics #where_clause {
            #[inline]
            fn trace(&self, __visit: &mut dyn ::core::ops::FnMut(&::catnipc_runtime::Value)) {
                match *self { #(#arms)* }
            }
        }
    })
}

/// The arm that traces the fields of the struct or variant called `path`.
fn match_arm(path: TokenStream, fields: &Fields, skips_all: bool) -> Result<TokenStream> {
    let (mut bindings, mut statements) = (Vec::new(), Vec::new());
    for (number, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        // With the field's span, an unmet bound is reported at the field.
        let span = field.ty.span();
        let binding = format_ident!("__field{number}", span = span);
        bindings.push(quote!(#member: ref #binding));
        statements.push(if skips_all || is_skipped(&field.attrs)? {
            quote_spanned!(span=> ::catnipc_runtime::core::trace::skip(#binding);)
        } else {
            let visit = format_ident!("__visit");
            quote_spanned!(span=> ::catnipc_runtime::Trace::trace(#binding, #visit);)
        });
    }
    Ok(quote!(#path { #(#bindings),* } => { #(#statements)* }))
}

fn is_skipped(attributes: &[Attribute]) -> Result<bool> {
    let Some(attribute) = attributes.iter().find(|attribute| attribute.path().is_ident("trace")) else {
        return Ok(false);
    };
    attribute.parse_nested_meta(|meta| {
        if meta.path.is_ident("skip") { Ok(()) } else { Err(meta.error("expected `skip`")) }
    })?;
    Ok(true)
}
