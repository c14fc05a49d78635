//! Parses a tool's signature. The body stays raw tokens, so a half-typed one breaks nothing.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, FnArg, Meta, PatType, Signature, Type, Visibility};

pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
}

pub(crate) enum Parameter<'a> {
    /// Taken by value: what the model sends.
    Arguments(&'a Type),
    /// The `T` of a `&T`: a source, or something about the call.
    Borrowed(&'a Type),
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let function = Self { attrs, vis: input.parse()?, sig: input.parse()? };
        input.parse::<TokenStream>()?;
        Ok(function)
    }
}

impl Function {
    /// The doc comment's lines, which may be macro calls such as `include_str!`.
    pub(crate) fn docs(&self) -> impl Iterator<Item = &Expr> {
        self.attrs.iter().filter_map(|attr| match &attr.meta {
            Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
            _ => None,
        })
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &PatType> {
        self.sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        })
    }
}

impl<'a> Parameter<'a> {
    pub(crate) fn of(input: &'a PatType) -> Self {
        match ungrouped(&input.ty) {
            Type::Reference(reference) => Self::Borrowed(ungrouped(&reference.elem)),
            by_value => Self::Arguments(by_value),
        }
    }
}

/// Looks through parentheses, and the invisible ones that `macro_rules!` puts around a type.
pub(crate) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// A type as rustfmt spaces it, whichever compiler printed the tokens.
pub(crate) fn as_written(ty: &Type) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut text = String::new();
    for piece in ty.to_token_stream().to_string().split_whitespace() {
        let between_words = text.ends_with(is_word) && piece.starts_with(is_word);
        if between_words || text.ends_with([',', ';', '+']) || piece.starts_with('+') {
            text.push(' ');
        }
        text.push_str(piece);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_spelled_as_people_write_them() {
        for text in ["&Orders", "&db::Pool<A, B>", "&(dyn Billing + Send)", "Page<[u8; 4]>"] {
            assert_eq!(as_written(&syn::parse_str(text).unwrap()), text);
        }
    }

    #[test]
    fn a_half_typed_body_still_parses() {
        let function: Function = syn::parse_str("async fn get(a: A) -> R { a. let }").unwrap();
        assert_eq!(function.sig.ident, "get");
    }
}
