// Definitions according to Roslyn, the C# compiler. See score_definitions.py for the protocol.
// No symbol is defined, so of each `#if` it sees the branch that then holds.

using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

while (Console.ReadLine() is string path)
{
    var tree = CSharpSyntaxTree.ParseText(File.ReadAllText(path));
    if (tree.GetDiagnostics().Any(it => it.Severity == DiagnosticSeverity.Error))
    {
        Console.WriteLine(path);
        continue;
    }
    foreach (var member in tree.GetRoot().DescendantNodes().OfType<MemberDeclarationSyntax>())
    {
        var parent = (member.Parent as BaseTypeDeclarationSyntax)?.Identifier.Text;
        foreach (var (prefix, word) in Names(member))
        {
            var line = word.GetLocation().GetLineSpan().StartLinePosition.Line + 1;
            Console.WriteLine($"{path}\t{parent}\t{prefix}{word.Text}\t{member.Kind()}\t{line}");
        }
    }
}

static IEnumerable<(string Prefix, SyntaxToken Word)> Names(MemberDeclarationSyntax member) => member switch
{
    BaseFieldDeclarationSyntax it => it.Declaration.Variables.Select(variable => ("", variable.Identifier)),
    BaseTypeDeclarationSyntax it => [("", it.Identifier)],
    ConstructorDeclarationSyntax it => [("", it.Identifier)],
    ConversionOperatorDeclarationSyntax it => [(ConversionPrefix(it.Type), it.Type.GetLastToken())],
    DelegateDeclarationSyntax it => [("", it.Identifier)],
    DestructorDeclarationSyntax it => [("~", it.Identifier)],
    EnumMemberDeclarationSyntax it => [("", it.Identifier)],
    EventDeclarationSyntax it => [("", it.Identifier)],
    IndexerDeclarationSyntax it => [("", it.ThisKeyword)],
    MethodDeclarationSyntax it => [("", it.Identifier)],
    OperatorDeclarationSyntax it => [("operator ", it.OperatorToken)],
    PropertyDeclarationSyntax it => [("", it.Identifier)],
    _ => [],
};

static string ConversionPrefix(TypeSyntax type) =>
    "operator " + string.Concat(type.DescendantTokens().SkipLast(1).Select(token => token.Text));
